<?xml version="1.0" encoding="UTF-8"?>
<!-- A user's project: it knows the client only as an installed artifact. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <groupId>tensorwire</groupId>
  <artifactId>tensorwire-scenario</artifactId>
  <version>0.3.0</version>

  <dependencies>
    <dependency>
      <groupId>tensorwire</groupId>
      <artifactId>tensorwire-client</artifactId>
      <version>0.3.0</version>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <version>3.11.0</version>
      </plugin>
    </plugins>
  </build>
</project>
